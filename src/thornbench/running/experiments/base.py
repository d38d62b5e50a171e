from thornbench.running.experiment_jobs import ExperimentJob as ExperimentJob
