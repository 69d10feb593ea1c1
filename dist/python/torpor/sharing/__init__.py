"""An owner's side of private readings: who may read what, and since when no longer."""
