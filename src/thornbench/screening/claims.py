from thornbench.screening.resampling import screen_predictions

screen_exams = screen_predictions
