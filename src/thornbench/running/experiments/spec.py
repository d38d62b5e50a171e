from thornbench.running.experiment import EXPERIMENT as EXPERIMENT
from thornbench.running.experiment import Experiment as Experiment
