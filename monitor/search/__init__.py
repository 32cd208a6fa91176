"""Finding a sound among stored embeddings, and teaching a model new sounds."""
