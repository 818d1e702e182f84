# Lets PyTorch find the back end in the build folder, as it does in an installed package.
import('fs').copyfile('METADATA')
import('fs').copyfile('entry_points.txt')
