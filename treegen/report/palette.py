"""One colour for each class, the same in every document."""

from colorsys import hls_to_rgb

# The first classes stay apart for colour-blind readers.
_FIRST = ("#2b6cb0", "#e08a1e", "#2f9e7a", "#b8488f", "#6cc0ea", "#7a5230", "#d9c93a")
_GOLDEN_TURN = 0.381966


def colour(position: int) -> str:
    if position < len(_FIRST):
        return _FIRST[position]
    lightness = (0.38, 0.52, 0.66)[position % 3]
    channels = hls_to_rgb(position * _GOLDEN_TURN % 1, lightness, 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
