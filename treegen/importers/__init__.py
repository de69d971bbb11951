"""Bring in trees that other libraries fitted. Each importer hands over a `BinaryTree`."""
