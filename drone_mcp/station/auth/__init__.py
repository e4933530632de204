"""Who a caller is: tokens, browser sessions and OIDC."""
