# From the split `train`, by: python -m oncall_env.responder.simulated.seed_precedents
bad_config:
- 'invalid configuration: MAX_RPS must be a whole number from to'
- 'invalid configuration: UPSTREAM_RETRIES must be a whole number from to'
bad_release:
- 'this release cannot start: a module that it imports is missing from the new image'
- 'unhandled exception in the request handler: field ''currency'' is null'
- 'unhandled exception in the request handler: index is out of bounds'
- 'unhandled exception in the request handler: unknown column ''region_id'''
certificate_expired:
- 'TLS handshakes are failing: the server certificate /etc/tls/tls.crt expired at'
- the server certificate /etc/tls/tls.crt expired at
clock_skew:
- 'token rejected: not yet valid, issued ahead of this host''s clock'
connection_timeout:
- 'connection timeout during the handshake: heavy TCP retransmission on'
- 'connection timeout in the accept queue: all workers are busy'
- 'connection timeout waiting for a slot: all allowed by max_connections are in use'
- 'connection timeout: a lookup that this release added is blocking requests'
- 'connection timeout: of workers are deadlocked and never return'
disk_full:
- 'could not write to "/var/lib/emails/emails.wal": No space left on device'
- 'could not write to "/var/lib/media/media.wal": No space left on device'
- 'could not write to "/var/lib/orders/orders.wal": No space left on device'
- 'could not write to "/var/lib/quotes/quotes.wal": No space left on device'
- 'could not write to "/var/lib/ratings/ratings.wal": No space left on device'
- 'could not write to "/var/lib/search/search.wal": No space left on device'
- 'could not write to "/var/lib/tickets/tickets.wal": No space left on device'
out_of_memory:
- Allocation failed - process out of memory (limit )
- 'java.lang.OutOfMemoryError: native memory allocation failed (limit )'
- out of memory (limit )
