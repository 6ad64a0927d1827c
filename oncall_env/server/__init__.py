"""The HTTP and WebSocket server, with the demo page in `web`.

It may use `http`, `integrations`, `evaluation` and all below them, but not the responder or training.
"""

import os

# OpenEnv imports Gradio, which reports usage unless told not to.
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
