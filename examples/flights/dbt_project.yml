name: flights
version: "1.0.0"
profile: flights
