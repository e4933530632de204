"""The certificate authorities that all of a worker's connections trust."""

import functools
import ssl

import httpx


@functools.cache
def trusted() -> ssl.SSLContext:
    """Reading them takes some 30 ms, too long to repeat for each client. See SSL_CERT_FILE."""
    return httpx.create_ssl_context()
