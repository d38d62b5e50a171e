"""Studies made ready to run. Here runs become the long table, and meet their claims."""
