import com.eteks.sweethome3d.io.HomeFileRecorder;
import com.eteks.sweethome3d.j3d.ModelManager;
import com.eteks.sweethome3d.model.*;
import java.io.PrintStream;
import java.util.Arrays;
import javax.media.j3d.*;
import javax.vecmath.Vector3f;

/** Opens a home with Sweet Home 3D's own classes, lists it, and saves it again as the program would. */
public class OpenHome {
  public static void main(String[] paths) throws Exception {
    PrintStream out = new PrintStream(System.out, true, "UTF-8");
    HomeFileRecorder recorder = new HomeFileRecorder(0, false, null, false, true);
    Home home = recorder.readHome(paths[0]);
    for (HomePieceOfFurniture piece : home.getFurniture()) {
      Vector3f size = ModelManager.getInstance().getSize(ModelManager.getInstance().loadModel(piece.getModel()));
      out.println(String.join("\t", "piece", piece.getProperty("roomwright.id"), piece.getName(),
          Arrays.deepToString(piece.getPoints()), "" + piece.getElevation(), "" + size.x / size.z));
    }
    for (Wall wall : home.getWalls()) {
      out.println("wall\t" + Arrays.deepToString(wall.getPoints()));
    }
    recorder.writeHome(home, paths[1]);
    System.exit(0);
  }
}
