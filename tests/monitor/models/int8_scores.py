"""Prints what 8-bit graphs give with the processor's fast arithmetic, and with exact arithmetic.

A script, so that it can run under Valgrind. Its arguments are a bundle's graph and the worst case.
"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime


def outputs(path, *, exact):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    shape = (1, *port.shape[1:])
    if port.type == "tensor(uint8)":
        given = np.full(shape, 255, np.uint8)
    else:
        given = 3 * np.random.default_rng(0).random(shape, np.float32)
    return session.run(None, {port.name: given})[0].ravel().tolist()


if __name__ == "__main__":
    print(
        json.dumps(
            [[outputs(path, exact=exact) for exact in (False, True)] for path in sys.argv[1:]]
        )
    )
