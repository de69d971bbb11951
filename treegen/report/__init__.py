"""A model for people to read: HTML, Markdown, Graphviz and the terminal."""
