class Payment:
    def __init__(self, cents: int) -> None:
        self.paid = cents
        self.remaining = cents

    def refund(self, cents: int) -> bool:
        if not 0 < cents <= self.remaining:
            return False
        self.remaining -= cents
        return True
