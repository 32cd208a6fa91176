"""The commands that train and fetch. Torch is imported only once one of them runs."""
