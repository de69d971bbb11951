"""Write a model as text. `registry` lists the targets, and each has a module here."""
