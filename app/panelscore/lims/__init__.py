"""FHIR, HL7 v2 and webhooks."""
