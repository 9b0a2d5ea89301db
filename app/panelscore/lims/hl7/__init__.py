"""HL7 version 2: ORU^R01 in and out, over HTTP and MLLP."""
