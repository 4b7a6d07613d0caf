"""What the pictures and pages of any game share: SVG, colours, maps, text and the viewer."""
