# fleet/plans (latched).
PlanSketch[] plans
