"""Webhooks and HL7 messages to the targets that an admin sets, through an outbox of jobs."""
