"""Compares what the release gave with what today's code gives."""


def without_added_fields(new, old):
    if isinstance(old, dict):
        return {key: without_added_fields(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [without_added_fields(*pair) for pair in zip(new, old, strict=True)]
    return new
