"""A station at work: its loop, its sources, and its effort, clips and health.

A *spec* is what the user writes (`mic`, a URL, a path), and `source_specs` turns it into a
`Source`, which gives intervals. A `LiveSource` supervises a *feed* of raw audio from
`monitor.audio.feeds`, and a `FolderSource` reads files. `monitor.cli.assembly` joins the parts.
"""
