def size(data):
    if not data:
        raise ValueError("empty")
    half = len(data) / 2
    return {"half": half, "big": 2**64}


def words(text):
    found = text.split()
    if not found:
        return None
    return found
