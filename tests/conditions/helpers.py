import pickle

from freqpairs.conditions.condition import Condition
from tests.conditions.cleaning import clean


def bound(text, table, untyped=(), **settings):
    """The filter as a task gets it."""
    return pickle.loads(pickle.dumps(Condition(text).bind(table.schema, untyped, clean, **settings)))
