from thornbench.verdicts.ranking import Level as Level
