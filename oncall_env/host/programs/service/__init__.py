"""The site's own services: the application, the backends that it calls, the worker and the queue's consumer.

They are one program, which a `ServiceBundle` starts with the sections of its config that it needs.
"""
