"""The guards that the environment's server and the responder's share: the API key, other sites' requests,
malformed bodies, and Gradio's file routes.

It may use only `common`.
"""
