"""The settings of ANTs Atropos and N4 that scored best on BrainWeb."""

ATROPOS = ["Atropos", "-d", "3", "-i", "KMeans[3]", "-m", "[0.2,1x1x1]", "-c", "[5,0]", "-r", "0"]
N4 = ["N4BiasFieldCorrection", "-d", "3", "-s", "4", "-b", "[200]", "-c", "[50x50,1e-7]"]
