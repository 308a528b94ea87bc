def size(data):
    if len(data) == 0:
        raise ValueError("nothing")
    return {"big": 1 << 64, "half": len(data) // 2}


def words(text):
    return tuple(text.split()) or None
