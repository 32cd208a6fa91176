"""Where reports go: the store, MQTT and tables."""
