"""Between Blender's node trees and images and the model's materials."""
