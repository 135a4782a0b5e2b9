"""An emulator of the Azure APIs that Azure ML compute uses.

`server` receives HTTPS requests, `azure` routes each one to a handler, and the handlers read and change the
emulated resources in `world`. Comments label each behaviour with the evidence for it:

- `recorded`: seen in recordings of real Azure traffic.
- `documented`: stated in the API specification, in Microsoft's documentation or in a public report.
- `assumed`: not known. The emulator picks the behaviour that is harder for a client to handle.
"""
