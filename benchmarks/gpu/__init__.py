"""`make gpu`: checks and times everything that runs on a GPU. Without one, it uses the CPU."""
