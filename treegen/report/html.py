"""The report: one HTML file that needs no network, and the picture for a notebook."""

from functools import partial
from typing import Any

from treegen.model.tree import Tree
from treegen.report.documents import FILTERS, class_names, colour, document_context
from treegen.report.picture import MOST_DRAWN_VALUES, largest_shares, picture
from treegen.report.row_form import form_data, form_fields
from treegen.rules.paths import branches
from treegen.targets.options import ExportOptions
from treegen.targets.rendering import render

_FILTERS = FILTERS | {"colour": colour}


def emit(tree: Tree, options: ExportOptions) -> str:
    context = document_context(tree, options) | _picture_context(tree)
    fields = form_fields(tree)
    model = form_data(context["summary"], context["branches"], fields)
    return render("report.html.j2", _FILTERS, **context, fields=fields, model=model)


def notebook_view(tree: Tree) -> str:
    """The top of the picture, with no script, and styles that stay inside it."""
    context = _picture_context(tree)
    return render("notebook.html.j2", _FILTERS, tree=tree, **context)


def _picture_context(tree: Tree) -> dict[str, Any]:
    found = branches(tree)
    return {
        "branches": found,
        "parts": picture(tree, found),
        "most_values": MOST_DRAWN_VALUES,
        "labels": class_names(tree),
        "shares_of": partial(largest_shares, tree),
    }
