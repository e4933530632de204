"""Plans, approvals, the work queue and the audit log, behind one HTTP API."""
