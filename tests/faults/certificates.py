"""A certificate authority for one trial, and one certificate that all its servers share."""

from pathlib import Path

from .network import ADDRESSES, run

AUTHORITY, CERTIFICATE, PRIVATE_KEY = "ca.pem", "node.pem", "node.key"


def make_certificates(folder: Path) -> None:
    request = ["env", "-C", str(folder), "openssl", "req", "-x509", "-newkey", "ec",
               "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", "365"]
    run([*request, "-subj", "/CN=Keel test CA", "-keyout", "ca.key", "-out", AUTHORITY])
    names = ",".join(f"IP:{address}" for address in ADDRESSES.values())
    run([*request, "-subj", "/O=Keel", "-CA", AUTHORITY, "-CAkey", "ca.key",
         "-addext", "basicConstraints=CA:FALSE",
         "-addext", "extendedKeyUsage=serverAuth,clientAuth",
         "-addext", f"subjectAltName={names}", "-keyout", PRIVATE_KEY, "-out", CERTIFICATE])
