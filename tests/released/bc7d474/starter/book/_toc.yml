# Jupyter Book insists on this file. The table of contents is ../_toc.yml.
root: index
