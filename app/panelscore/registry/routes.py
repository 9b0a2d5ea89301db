from fastapi import APIRouter

from panelscore.registry.shipped import seed

routers: list[APIRouter] = []
on_start = [seed]
