"""Judgement by inference, for scenarios that have no test. It never overrules anything that ran."""
