"""FHIR R4, as JSON: Bundles of Observations in, DiagnosticReports out."""
