"""`pedcc.Client`."""

from pedcc.client.images import Images
from pedcc.client.managing import Managing
from pedcc.client.predicting import Predicting
from pedcc.client.reviewing import Reviewing


class Client(Reviewing, Predicting, Images, Managing):
    """The whole API, for one collection. Errors are the classes of `pedcc.errors`, with the service's message."""
