"""MQTT: the connection, the publisher, a fleet's subscriber, and the embedded broker.

`home_assistant` and `birdnet_go` make the messages that those programs expect.
"""
