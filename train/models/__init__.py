"""The networks, their front end, and their losses and optimisers."""
