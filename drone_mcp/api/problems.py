"""What every client of the station shares: its token, and the refusal in an answer."""

import httpx

from drone_mcp.refusal import Refusal


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def refusal_in(response: httpx.Response) -> Refusal | None:
    """None for a success, and for an answer that is not the station's, such as a proxy's."""
    if response.is_success:
        return None
    try:
        problem = response.json()
        code, remedy = problem["code"], problem.get("remedy", "")
        return Refusal(code, problem["detail"].removesuffix(remedy).strip(), remedy)
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
