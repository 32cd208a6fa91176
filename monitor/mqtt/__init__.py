"""MQTT: the connection, the publisher, the embedded broker, and messages for other programs."""
