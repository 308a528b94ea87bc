from shop.payment import Payment


def test_partial_refund():
    payment = Payment(1000)
    assert payment.refund(300)
    assert payment.remaining == 700


def test_refunds_cannot_exceed_the_payment():
    payment = Payment(1000)
    payment.refund(700)
    payment.refund(400)
    assert payment.remaining == 300


def test_negative_refund():
    assert not Payment(1000).refund(-1)
