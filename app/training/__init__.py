"""What a training job and a study do."""
