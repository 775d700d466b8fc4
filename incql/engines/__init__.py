"""The engines, behind the protocol in `engines.protocol`."""
