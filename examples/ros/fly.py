from drone_mcp import Commander, Refusal

with Commander("drone1") as drone:
    drone.wait_until_cleared()
    drone.takeoff(5)
    drone.goto(-10, 20, 5)  # metres east, north and up from the site's origin
    try:
        drone.goto(0, 100, 5)
    except Refusal as refusal:
        print(refusal.code, refusal)
    drone.return_home()
