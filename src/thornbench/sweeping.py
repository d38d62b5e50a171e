from thornbench.api import sweep as sweep  # until thornbury/runs.py has switched
