"""Running a folder of set-ups, and setting the results beside the published ones."""
